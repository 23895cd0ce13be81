"""The databases that the scorer can tell apart, by CURIE prefix and by namespace."""

import re

# Each database's other prefixes, in lower case.
_PREFIXES = {
    "aop": "",
    "aop.events": "",
    "aop.relationships": "",
    "cas": "",
    "chembl": "chembl.compound chembl.target",
    "clinvar": "",
    "dbsnp": "",
    "doi": "",
    "drugbank": "",
    "ec": "ec-code eccode",
    "efo": "",
    "ensembl": "",
    "flybase": "fb",
    "hgnc": "hgnc.symbol",
    "hp": "hpo",
    "kegg": "kegg.compound kegg.pathway",
    "medgen": "",
    "mesh": "msh",
    "mgi": "",
    "ncbigene": "entrez entrezgene entrez.gene geneid ncbi.gene ncbi_gene",
    "ncbitaxon": "taxonomy taxon taxid",
    "omim": "mim",
    "orphanet": "orpha ordo orphanet.ordo",
    "pdb": "",
    "pubchem.compound": "cid",
    "pubchem.substance": "sid",
    "pubmed": "pmid",
    "reactome": "react",
    "rgd": "",
    "sgd": "",
    "snomedct": "sctid snomed",
    "umls": "",
    "uniprot": "uniprotkb",
    "wikidata": "wd",
    "wormbase": "wb",
    "zfin": "",
}
_ONTOLOGIES = "bfo chebi cl doid eco envo go maxo mondo mp ncit obi pato pr ro so uberon"

BY_PREFIX = {name: name for name in _ONTOLOGIES.split()} | {
    prefix: name for name, others in _PREFIXES.items() for prefix in (name, *others.split())
}

# What stands between "http(s)://(www.)" and the accession.
BY_NAMESPACE = {
    "aopwiki.org/aops/": "aop",
    "aopwiki.org/events/": "aop.events",
    "aopwiki.org/relationships/": "aop.relationships",
    "doi.org/": "doi",
    "dx.doi.org/": "doi",
    "ensembl.org/id/": "ensembl",
    "go.drugbank.com/drugs/": "drugbank",
    "id.nlm.nih.gov/mesh/": "mesh",
    "ncbi.nlm.nih.gov/clinvar/variation/": "clinvar",
    "ncbi.nlm.nih.gov/gene/": "ncbigene",
    "ncbi.nlm.nih.gov/medgen/": "medgen",
    "ncbi.nlm.nih.gov/pubmed/": "pubmed",
    "ncbi.nlm.nih.gov/snp/": "dbsnp",
    "ncbi.nlm.nih.gov/taxonomy/": "ncbitaxon",
    "omim.org/entry/": "omim",
    "pubchem.ncbi.nlm.nih.gov/compound/": "pubchem.compound",
    "pubchem.ncbi.nlm.nih.gov/rest/rdf/gene/GID": "ncbigene",
    "pubmed.ncbi.nlm.nih.gov/": "pubmed",
    "purl.uniprot.org/geneid/": "ncbigene",
    "purl.uniprot.org/taxonomy/": "ncbitaxon",
    "purl.uniprot.org/uniprot/": "uniprot",
    "rdf.ebi.ac.uk/resource/ensembl/": "ensembl",
    "rdf.ncbi.nlm.nih.gov/pubchem/compound/CID": "pubchem.compound",
    "rdf.ncbi.nlm.nih.gov/pubchem/gene/GID": "ncbigene",
    "reactome.org/content/detail/": "reactome",
    "uniprot.org/taxonomy/": "ncbitaxon",
    "uniprot.org/uniprot/": "uniprot",
    "uniprot.org/uniprotkb/": "uniprot",
    "wikidata.org/entity/": "wikidata",
}

NAMESPACE = re.compile(
    r"https?://(?:www\.)?(?:"
    rf"(?P<namespace>{'|'.join(map(re.escape, BY_NAMESPACE))})"
    r"|(?:identifiers\.org|bioregistry\.io|bio2rdf\.org)/(?P<registered>[\w.-]+)[/:]"
    r"|purl\.obolibrary\.org/obo/(?P<ontology>[A-Za-z]+)_"
    r")"
)

"""Registers RDF records: how they are read, asked, checked and reported."""

from pytest_okn.core.kinds import Kind
from pytest_okn.kinds.rdf.check import check
from pytest_okn.kinds.rdf.grade import RdfResult
from pytest_okn.kinds.rdf.page import TurtleViews
from pytest_okn.kinds.rdf.question import RdfQuestion
from pytest_okn.kinds.rdf.record import RdfRecord
from pytest_okn.kinds.rdf.record import read_rdf_records
from pytest_okn.kinds.rdf.sections import sections

KIND = Kind[RdfRecord, RdfQuestion, RdfResult](
    read=read_rdf_records,
    question=RdfQuestion,
    check=check,
    result=RdfResult,
    sections=sections,
    answer_views=TurtleViews,
)

# Other people's systems, for the tests of text2sparql:URL and of agent = "command". Each folder
# holds only what the project's own environment lacks, and goes on that python's path.
install_beside() {
    local folder=$tools/$1
    shift
    if [ ! -f "$folder/.installed" ]; then
        "$python" -m pip install --quiet --no-deps --no-compile --upgrade --target "$folder" "$@"
        touch "$folder/.installed"
    fi
}

# Its server needs none of the numeric libraries that its scorer does.
install_beside text2sparql-client \
    text2sparql-client==2.1.0 fastapi==0.128.0 starlette==0.50.0 annotated-doc==0.0.4 \
    loguru==0.7.3 pydantic-settings==2.16.4 python-dotenv==1.2.4

install_beside pydantic-ai \
    pydantic-ai-slim==2.82.0 pydantic-graph==2.82.0 genai-prices==0.4.0 griffelib==2.5.0 \
    logfire-api==6.2.0 fastmcp-slim==4.2.5 pydantic-settings==2.16.4 python-dotenv==1.2.4 \
    Authlib==1.10.0 joserfc==1.8.0 py-key-value-aio==0.5.0 beartype==0.23.1 cachetools==8.0.5 \
    exceptiongroup==1.3.2 email-validator==2.4.0 dnspython==2.9.2 tiktoken==0.14.0 \
    regex==2026.12.23 certifi==2026.10.19.post1

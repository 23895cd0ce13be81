# The server imports a module that mcp 2 no longer has, so it gets an environment of its own.
if [ ! -x "$tools/bin/oxigraph" ]; then
    "$python" -m venv "$tools/mcp-proto-okn"
    "$tools/mcp-proto-okn/bin/python" -m pip install --quiet \
        mcp-proto-okn==0.6.0 mcp==1.30.0 oxigraph==0.5.13
    ln -sf "$tools/mcp-proto-okn/bin/oxigraph" "$tools/bin/oxigraph"
fi

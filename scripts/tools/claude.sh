if [ ! -x "$tools/bin/claude" ]; then
    "$python" -m pip install --quiet --no-deps --upgrade --target "$tools/claude" \
        claude-agent-sdk==0.2.205
    ln -sf "$tools/claude/claude_agent_sdk/_bundled/claude" "$tools/bin/claude"
fi

"""The MCP server: a front end on `api` for coding agents."""

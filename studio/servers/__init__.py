"""Other MCP servers, whose accepted tools we offer and whose calls we forward."""

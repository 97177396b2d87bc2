"""Loopback servers that speak one provider's wire format, and refuse what its documentation says that it refuses.

Each follows the script of a `ScriptedServer`, and answers whole or as a stream, as it is asked. They stand in for the
services, and were never compared with them.
"""

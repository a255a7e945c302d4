"""The bundled network that finds names, addresses and other values by their context."""

"""The Python half of muster's bridge: it runs plugins with the user's own ansible-core."""

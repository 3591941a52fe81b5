"""The `cairn` command. Its flags are public; its Python names are not. The extension does not ship it."""

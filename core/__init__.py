"""The product's logic, behind one facade: `core.library.Library`."""

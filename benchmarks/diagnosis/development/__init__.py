"""The cases that the diagnosis is developed on. As a package, its module names are its own."""

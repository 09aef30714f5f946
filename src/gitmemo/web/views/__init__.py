"""Each part of the page has a module. A view takes a PageRequest and returns a Response."""

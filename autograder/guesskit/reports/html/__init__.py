"""Results as HTML: fragments for notebooks, and the class page and feedback pages."""

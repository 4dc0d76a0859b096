"""RDF, SKOS and OWL files: reading them, editing Turtle in place, and writing them anew."""

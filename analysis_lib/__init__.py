"""The library behind Dwarfbook: the shapes of dwarf galaxies and the quenching of satellites."""

"""Users' files, as they save them, read into tracks, weather and speeds. Needs no database."""

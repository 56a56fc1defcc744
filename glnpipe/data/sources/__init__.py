"""Where samples come from: public data sets, and users' tables, image folders and arrays."""

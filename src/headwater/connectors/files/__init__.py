"""Files in a local folder: CSV, JSON Lines and Parquet."""

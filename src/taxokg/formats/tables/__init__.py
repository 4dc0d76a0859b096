"""Tables: delimited text, workbooks, Parquet, JSON and data frames."""

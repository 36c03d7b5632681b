"""SQL for terms and models: text, dialects, a row's cells, and the query that joins them."""

"""From finished blocks to tables, and the folder that holds them."""

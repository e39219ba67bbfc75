"""The product's one reader of users' tables, and its writer of results."""

"""`report`: keeps a folder of results for each experiment, and one page that shows them all."""

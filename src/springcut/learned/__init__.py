"""The trained methods: network, watershed, edge classifier and agglomeration."""

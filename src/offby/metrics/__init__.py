"""Every metric as a function of the means of row terms, and the catalogue of them."""

"""The stages that `tgmcf-plus` and `tgmcf-net` add to Algorithm 1, and the confidence."""

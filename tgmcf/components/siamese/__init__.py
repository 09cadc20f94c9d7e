"""A pretrained Siamese network, and the fusion of its box with the tree's."""

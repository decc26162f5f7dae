"""Methods that are not networks: graph kernels, trees and the constant baseline."""

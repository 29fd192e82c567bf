"""The typed trees and rows that every kernel is made from. It imports no other floor."""

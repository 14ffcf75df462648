"""What happens to a population besides playing. Each part stands alone, and they combine."""

"""Tables of numbers in text files, as instruments, spreadsheets and people write them."""

"""What reaches the model beside its history: the injection, notes, notices and search."""

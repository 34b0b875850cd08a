"""The weekly note: its figures and sentences, one document made of them, and that document as a page and for Word."""

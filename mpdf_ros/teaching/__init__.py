"""Teaching from whole recordings: which moments to ask about, and what the answers teach."""

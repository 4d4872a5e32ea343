"""`mpdf teach` for objects: from a few labelled frames to what each detection is worth."""

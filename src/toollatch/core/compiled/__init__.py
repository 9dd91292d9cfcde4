"""Rules in the form in which they are judged, and the listings that they share."""

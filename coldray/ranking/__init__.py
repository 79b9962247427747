"""Ways to serve a method's scores beside a donor's, and what those earn. Array code, like the metrics."""

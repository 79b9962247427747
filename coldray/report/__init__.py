"""Terminal output, figures, tables for papers and the HTML report."""

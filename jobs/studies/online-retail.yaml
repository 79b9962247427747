# UCI Online Retail (Chen, Sain and Guo 2012), as a table of sales and one of products.
data:
  interactions: sales.csv.gz # CustomerID, StockCode, Quantity, InvoiceDate
  items: products.csv # StockCode, Description, UnitPrice
  features:
    Description: text
    UnitPrice: number
split: {kind: temporal, cutoff: 2011-06-01}

<testsuite name="cart">
  <testcase classname="cart" name="adds"></testcase>
  <testcase classname="cart" name="totals"><failure message="3 is not 4"/></testcase>
</testsuite>

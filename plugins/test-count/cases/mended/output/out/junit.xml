<testsuite name="cart">
  <testcase classname="cart" name="adds"></testcase>
  <testcase classname="cart" name="totals"></testcase>
</testsuite>

<testsuite name="cart">
  <testcase classname="cart" name="adds"></testcase>
</testsuite>

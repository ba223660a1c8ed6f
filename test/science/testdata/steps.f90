! Prints one step, with no flush, and waits.
program steps
  print '(a, i0)', 'step ', 25
  call sleep(1000)
end program

// Package scripts tests the guards that keep the tests from harming the machine that runs them.
package scripts

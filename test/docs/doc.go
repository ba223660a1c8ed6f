// Package docs runs the manual: the README, docs/ and the examples' READMEs, from the Markdown itself.
//
// A page's blocks run in order in a copy of the tree, from its top or an example's folder. As in one
// shell, cd and export last. A block's language says what is done with it:
//
//	sh       Each line must succeed.
//	console  Each "$ " line must succeed, unless "$ echo $?" follows, and print what is shown. "..." stands
//	         for any text, and alone on a line for any lines. At "^C" the command is interrupted.
//	python   It must run.
//	toml     A job or a host file, which must plan without a warning about the file. With
//	         file=allot.toml, a volunteer's settings, which must load.
//	xml      An app_config.xml or a job.xml, likewise. Any other must be well formed.
//	go       It must parse.
//	text     Nothing.
//
// Marks follow the language, where readers do not see them:
//
//	file=NAME        Save the block under this name. A Python block is then left for a later command to run.
//	figures=vary     A shown number stands for any number.
//	optional="TEXT"  A shown line that starts with this may be missing. "|" separates several.
//	needs=gymnasium  The page runs with the tests' Python environment.
//	skip="REASON"    Do not run the block.
//
// Lines that notRun lists need no mark. Run or not, and in inline code too, Allot's commands and flags
// and the tree's paths must exist.
package docs

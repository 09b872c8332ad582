"""From a change to a report, and from a report to the writes that publish it."""

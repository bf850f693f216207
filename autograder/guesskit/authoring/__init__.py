"""Create, build, audit and publish a course. These are the commands of a course's author."""

"""Connect the course server to an LMS. `integrations/lti/` has the protocol itself."""

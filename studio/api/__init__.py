"""The management API. It only translates requests into flows, and their results into JSON."""

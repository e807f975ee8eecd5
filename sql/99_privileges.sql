-- PostgreSQL lets everybody run a new function. Trips are personal data, so nobody may until granted.

REVOKE ALL ON SCHEMA prefdb FROM PUBLIC;
REVOKE ALL ON ALL ROUTINES IN SCHEMA prefdb FROM PUBLIC;

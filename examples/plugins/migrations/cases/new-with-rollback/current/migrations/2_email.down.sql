-- Loses the addresses.
ALTER TABLE users DROP email;

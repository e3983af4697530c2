"""The one finder of passwords and other secrets that people write into texts.

It has two degrees. A text that must run again, as in a bundle, loses only what is *sure* to be a secret. One
that is only shown or traced also loses what is *suspect*, such as the value in `WHERE token = 'used'`.
"""

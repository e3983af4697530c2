"""The data service: APIs, the apps that call them, and the policies that guard them."""
